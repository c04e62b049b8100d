import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's globals, and checks this
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Users' text must stay text: use h()." }))],
      "no-console": "error",
      "no-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
    },
  },
];
