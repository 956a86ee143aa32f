interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

/**
 * The type of what a literal JSON Schema accepts, as far as `type`, `enum`, `items`, `properties` and `required` say.
 * A property whose schema extends `Filled` counts as required.
 */
export type Accepted<Schema, Filled> = Schema extends { readonly enum: readonly (infer Choice)[] }
  ? Choice
  : Schema extends { readonly type: infer Name extends keyof Scalars }
    ? Scalars[Name]
    : Schema extends { readonly type: "array"; readonly items: infer Item }
      ? readonly Accepted<Item, Filled>[]
      : Schema extends { readonly type: "object"; readonly properties: infer Properties }
        ? Fields<Properties, Present<Schema, Properties, Filled>, Filled>
        : unknown;

type Present<Schema, Properties, Filled> =
  | (Schema extends { readonly required: readonly (infer Name)[] } ? Name : never)
  | { [Name in keyof Properties]: Properties[Name] extends Filled ? Name : never }[keyof Properties];

type Fields<Properties, Required, Filled> = Flat<
  { [Name in keyof Properties & Required]: Accepted<Properties[Name], Filled> } & {
    [Name in Exclude<keyof Properties, Required>]?: Accepted<Properties[Name], Filled>;
  }
>;

/** One object type, which an editor shows whole. */
type Flat<Parts> = { [Name in keyof Parts]: Parts[Name] } & {};
