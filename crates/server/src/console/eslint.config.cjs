// ESLint's recommended rules. Undefined names are left to TypeScript, which knows the browser's globals.
const { recommended } = require("@eslint/js").configs;

module.exports = [recommended, { rules: { "no-undef": "off" } }];
