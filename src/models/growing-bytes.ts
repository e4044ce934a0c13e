const SMALLEST_BLOCK_BYTES = 8 * 1024
/** A new block is this share of all the others, which keeps both their number and the unused room small. */
const GROWTH = 1 / 4

/** Bytes that are only added to. They are never moved, so a request in flight can share them. */
export class GrowingBytes {
  size: number
  private readonly full: Buffer[]
  private block = Buffer.alloc(0)
  private used = 0

  constructor(start?: Buffer) {
    this.full = start ? [start] : []
    this.size = start?.length ?? 0
  }

  write(text: string): void {
    const length = Buffer.byteLength(text)
    if (this.used + length > this.block.length) {
      if (this.used > 0) this.full.push(this.block.subarray(0, this.used))
      this.block = Buffer.allocUnsafeSlow(length + Math.ceil(Math.max(SMALLEST_BLOCK_BYTES, this.size * GROWTH)))
      this.used = 0
    }
    this.used += this.block.write(text, this.used)
    this.size += length
  }

  /** A copy of the first `size` bytes, which can grow in another way. */
  head(size: number): GrowingBytes {
    return new GrowingBytes(Buffer.concat(this.pieces(), size))
  }

  pieces(): Buffer[] {
    return [...this.full, this.block.subarray(0, this.used)]
  }
}
