// A JSX service as people usually build one: Express and Babel.
const babel = require("@babel/core");
const express = require("express");

const options = {
  presets: [require("@babel/preset-react")],
  plugins: [require("@babel/plugin-transform-modules-commonjs")],
  babelrc: false,
  configFile: false,
};
const server = express()
  .use(express.json())
  .post("/jsx", (request, reply) =>
    reply.json({ compiledCode: babel.transformSync(request.body.code, options).code }),
  )
  .listen(0, "127.0.0.1", () => console.log(server.address().port));
