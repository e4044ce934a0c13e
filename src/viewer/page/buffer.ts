const encoder = new TextEncoder()

/** The bundler gives this to the core, whose one use of Node is to count bytes. */
export const Buffer = { byteLength: (text: string): number => encoder.encode(text).length }
