import { hashOf } from "../../model/hash.ts";
import type { Bundle } from "../host.ts";

/** What a bundle's text holds. Runs keep bundles across upgrades, so fields may be added but never changed. */
export interface BundleContent {
  /** The file that it was made from, relative to the project folder. */
  readonly file: string;
  /** An ES module, in which `regraft` and other packages are still bare imports. */
  readonly source: string;
  /** A source map, whose sources are relative to the project folder. */
  readonly map?: { readonly sources: readonly string[] };
  /** By the name that `source` imports. Absent for a bundled plugin, whose packages are Regraft's own. */
  readonly packages?: Readonly<Record<string, PackageUse>>;
}

export interface PackageUse {
  readonly name: string;
  /** The folder of the file that imports it, relative to the project folder. */
  readonly from: string;
}

export function packBundle(content: BundleContent): Bundle {
  const text = JSON.stringify(content);
  return { code: hashOf(text), text };
}

export function unpackBundle(bundle: Bundle): BundleContent {
  const content: BundleContent = JSON.parse(bundle.text);
  return content;
}
