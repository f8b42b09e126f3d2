import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(js.configs.recommended, typescript.configs.recommended, {
  rules: {
    // The compiler checks the source for this, and the rest runs in both Node and a page.
    "no-undef": "off",
    "no-restricted-syntax": [
      "error",
      {
        selector: "[name=/^(innerHTML|outerHTML|dangerouslySetInnerHTML|insertAdjacentHTML)$/]",
        message: "Users' text stays text.",
      },
    ],
  },
});
