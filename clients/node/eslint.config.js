// It is run from the repository's root, so that it covers the reference host too.
import js from '@eslint/js'
import { defineConfig } from 'eslint/config'
import ts from 'typescript-eslint'

export default defineConfig(
  { ignores: ['clients/node/dist', 'clients/node/src/protocol.ts'] },
  js.configs.recommended,
  // The compiler checks names, in JavaScript files too.
  { rules: { 'no-undef': 'off' } },
  {
    files: ['**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
    },
  },
)
