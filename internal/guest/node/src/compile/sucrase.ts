// A bundle of its own, so that JavaScript never pays for loading it.
export { transform } from "sucrase";
