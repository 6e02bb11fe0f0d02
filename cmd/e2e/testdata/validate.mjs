// Validates an OpenAPI or AsyncAPI document, with the files that it refers to.
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Parser, fromFile } from "@asyncapi/parser";
import { Validator } from "@seriousme/openapi-schema-validator";

const file = process.argv[2];
if (readFileSync(file, "utf8").startsWith("asyncapi:")) {
  const errors = (await fromFile(new Parser(), file).validate()).filter(({ severity }) => severity === 0);
  if (errors.length > 0) throw new Error(JSON.stringify(errors));
} else {
  const validator = new Validator();
  for (const name of readdirSync(join(dirname(file), "schemas"))) {
    await validator.addSpecRef(join(dirname(file), "schemas", name), `schemas/${name}`);
  }
  const { valid, errors } = await validator.validate(file);
  if (!valid) throw new Error(JSON.stringify(errors));
  validator.resolveRefs();
}
