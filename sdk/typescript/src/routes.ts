// Each route's request and reply, from the OpenAPI document. The build writes openapi.ts.
import type { paths } from "./openapi.js";

type Method = "get" | "put" | "post" | "delete";

/** A method and a path, such as "GET /v1/sessions/{id}". */
export type Route = {
  [P in keyof paths]: { [M in Method]: paths[P][M] extends object ? `${Uppercase<M>} ${P}` : never }[Method];
}[keyof paths];

type Operation<R extends Route> = R extends `${infer M} ${infer P extends keyof paths}`
  ? NonNullable<paths[P][Lowercase<M> & Method]>
  : never;

type Json<T> = T extends { content: { "application/json": infer J } } ? J : never;
type Responses<R extends Route> = Operation<R>["responses"];

export type PathOf<R extends Route> = Operation<R>["parameters"]["path"];
export type BodyOf<R extends Route> = Json<Operation<R>["requestBody"]>;
export type ReplyOf<R extends Route> = Json<Responses<R>[keyof Responses<R>]>;

type Scalar = string | number | bigint | boolean;
export type QueryOf<R extends Route> = {
  [Name in keyof NonNullable<Operation<R>["parameters"]["query"]>]?: Scalar | string[] | null;
};
