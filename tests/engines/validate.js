// Prints the errors that Khronos' validator finds in each file, as JSON.
const { validateBytes } = require("gltf-validator");
const { readFileSync } = require("fs");

(async () => {
  const errors = {};
  for (const file of process.argv.slice(2)) {
    const report = await validateBytes(new Uint8Array(readFileSync(file)), { maxIssues: 0 });
    errors[file] = report.issues.messages.filter((message) => message.severity === 0);
  }
  console.log(JSON.stringify(errors));
})();
