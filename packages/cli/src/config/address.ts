import { z } from 'zod';

const ADDRESS = /^(?:\[([\da-f:.]+)\]|([^\s:[\]/]+)):(\d{1,5})$/i;

export const addressSchema = z
  .string()
  .refine((text) => ADDRESS.test(text) && splitAddress(text).port <= 65535, 'Expected HOST:PORT');

export function splitAddress(address: string): { host: string; port: number } {
  const [, ipv6, host = '', port] = ADDRESS.exec(address) ?? [];
  return { host: ipv6 ?? host, port: Number(port) };
}
