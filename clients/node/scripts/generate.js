// Writes src/protocol.ts from the server's JSON Schema. With --check, fails if that file is stale.
import { readFileSync, writeFileSync } from 'node:fs'
import { compile } from 'json-schema-to-typescript'

const source = new URL('../../../docs/protocol.schema.json', import.meta.url)
const file = new URL('../src/protocol.ts', import.meta.url)

// A schema with nothing but a description takes any value. The generator would make it an object.
const schema = JSON.parse(readFileSync(source, 'utf8'), (_, value) =>
  typeof value?.description === 'string' && Object.keys(value).length === 1
    ? { ...value, tsType: 'unknown' }
    : value,
)
const types = await compile(schema, 'Protocol', {
  bannerComment: '// Generated from docs/protocol.schema.json by `npm run generate`. Do not edit.',
  additionalProperties: false,
  style: { semi: false, singleQuote: true, printWidth: 100 },
})

if (!process.argv.includes('--check')) {
  writeFileSync(file, types)
} else if (readFileSync(file, 'utf8') !== types) {
  console.error('src/protocol.ts is stale: run `npm run generate`')
  process.exitCode = 1
}
