const SMALLEST_BLOCK_BYTES = 8 * 1024
/** A new block is this share of all the others, which keeps both their number and the unused room small. */
const GROWTH = 1 / 4

/** Bytes that are only added to. They are never moved, so a request in flight can share them. */
export class GrowingBytes {
  private readonly full: Buffer[] = []
  private block = Buffer.alloc(0)
  private used = 0
  private size = 0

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

  pieces(): Buffer[] {
    return [...this.full, this.block.subarray(0, this.used)]
  }
}
