import { describe } from 'vitest'
import { storeConformance } from '../../test/support/store-conformance.ts'
import { memoryStore } from './memory.ts'

describe('the memory store', () => storeConformance(memoryStore))
