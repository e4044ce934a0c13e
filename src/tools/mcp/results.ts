import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import type { ImagePart } from '../../core/messages.ts'
import { image } from '../../runtime/tool.ts'

const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']
// An image that a provider refuses would stay in the history, and fail every later request.
const MAX_IMAGE_BASE64 = 5 << 20

/** A server's result as a tool returns it. A result that the server marks as an error is thrown. */
export function outputOf({ content, structuredContent, isError }: CallToolResult): (string | ImagePart)[] {
  const parts = content.map(partOf)
  const hasText = content.some((block) => block.type === 'text')
  if (!hasText && structuredContent !== undefined) parts.push(JSON.stringify(structuredContent))
  if (!isError) return parts.length > 0 ? parts : ['Done, with no output.']
  throw new Error(parts.filter((part) => typeof part === 'string').join('\n') || 'The tool failed, and gave no reason.')
}

function partOf(block: ContentBlock): string | ImagePart {
  switch (block.type) {
    case 'text':
      return block.text
    case 'image':
    case 'audio':
      return media(block.data, block.mimeType)
    case 'resource_link':
      return `Resource ${block.name}: ${block.uri}${block.description ? ` (${block.description})` : ''}`
    case 'resource': {
      const { resource } = block
      if ('text' in resource) return `Resource ${resource.uri}:\n${resource.text}`
      if (!resource.mimeType?.startsWith('text/')) return media(resource.blob, resource.mimeType)
      return `Resource ${resource.uri}:\n${Buffer.from(resource.blob, 'base64').toString()}`
    }
  }
}

function media(data: string, type = 'unknown type'): string | ImagePart {
  if (IMAGE_TYPES.includes(type) && data.length > 0 && data.length <= MAX_IMAGE_BASE64) return image(data, type)
  return `(Left out: ${Buffer.byteLength(data, 'base64')} bytes of ${type}, which cannot be shown.)`
}
