// `size.ts DIRECTORY BYTES` fails if the Brotli-compressed files that a page loads from DIRECTORY exceed BYTES.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";

const [directory = "", maxBytes = "0"] = process.argv.slice(2);
let totalBytes = 0;
// The PNG icons are fetched only when the app is installed.
for (const name of readdirSync(directory).filter((name) => !/\.(html|png)$/.test(name))) {
  const bytes = brotliCompressSync(readFileSync(join(directory, name))).length;
  console.log(`${String(bytes).padStart(8)}  ${name}`);
  totalBytes += bytes;
}
console.log(`${String(totalBytes).padStart(8)}  bytes with Brotli, of ${maxBytes} allowed`);
process.exitCode = totalBytes > Number(maxBytes) ? 1 : 0;
