/** Reads Kafka's wire types from a buffer. Longs become numbers: offsets and times stay far below 2^53. */
export class Cursor {
  constructor(
    readonly buffer: Buffer,
    public at = 0,
  ) {}

  skip(bytes: number): this {
    this.at += bytes;
    return this;
  }

  int16(): number {
    return this.buffer.readInt16BE(this.skip(2).at - 2);
  }

  int32(): number {
    return this.buffer.readInt32BE(this.skip(4).at - 4);
  }

  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  unsignedVarint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.buffer[this.at++];
      if (byte === undefined) throw new RangeError('A number runs past the end of its buffer');
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  varint(): number {
    const zigzag = this.unsignedVarint();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  /** Shares the buffer's memory. A negative length, Kafka's null, gives no bytes. */
  bytes(length: number): Buffer {
    if (this.at + length > this.buffer.length)
      throw new RangeError('A field runs past the end of its buffer');
    return this.buffer.subarray(this.at, this.skip(Math.max(length, 0)).at);
  }

  list<Item>(length: number, read: () => Item): Item[] {
    return Array.from({ length: Math.max(length, 0) }, read);
  }
}
