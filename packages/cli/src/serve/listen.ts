import type { FastifyInstance } from 'fastify';
import { splitAddress } from '../config/address';
import { messageOf, UsageError } from '../usage-error';

/** Resolves to the server's URL. */
export function listen(server: Pick<FastifyInstance, 'listen'>, address: string): Promise<string> {
  return server.listen(splitAddress(address)).catch((error) => {
    throw new UsageError(
      `cannot listen on ${address}: ${messageOf(error)}. --listen and gateway.listen choose the addresses.`,
    );
  });
}
