/**
 * Tells years and identifiers from quantities. The values decide where they can, since a column may be named
 * in any language. A quantity taken for an identifier loses only its separators, so doubt goes that way.
 */
import { type Formatting, humanize, isLongInteger } from "./format";

const sampleSize = 500;

const words = "id|ids|no|nr|num|number|code|key|ref|zip|postcode|plz|sku|ean|upc|isbn|phone|tel|mobile|pin";
const endings =
  "nummer|numéro|número|numero|código|codigo|codice|номер|код|编号|編號|号|號|番号|コード|번호|코드|संख्या";
const beginnings = "id|código|codigo|codice|code|номер|код|رقم|mã";
const identifierName = new RegExp(`(^|[ .-])(${words})\\.?$|(${endings})$|^(${beginnings})[ .-]|#$`, "iu");
const countName = /^(total|sum|avg|average|mean|count|unique|distinct)\b/i;
const yearName =
  /\b(year|yr|fy|jahr|jaar|anno|ano|rok|tahun)\b|année|año|år|yıl|год|年|년|연도|سنة|عام|वर्ष|साल/iu;

const isYear = (value: number) => value >= 1800 && value <= 2200;
/** As in 202403 and 20240315. */
const isDateCode = (value: number) => /^(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?$/.test(String(value));

/** Numbers that were given out in turn are all but equal in size, and seldom round. */
function areSerial(values: number[]): boolean {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const distinct = new Set(values).size;
  if (distinct < 2 || low < 10_000 || values.every((value) => value % 10 === 0)) return false;
  return high - low < distinct * 3 || (low >= 1e6 && high - low < low / 1000);
}

export function areIdentifiers(name: string, cells: unknown[]): boolean {
  const sample = cells.slice(0, sampleSize);
  if (sample.some(isLongInteger)) return true;
  const values = sample.filter((cell) => typeof cell === "number");
  if (values.length === 0 || !values.every((value) => Number.isInteger(value) && value >= 0)) return false;
  const spoken = humanize(name);
  if (identifierName.test(spoken) && !countName.test(spoken)) return true;
  if (values.every(isYear)) return values.length > 1 || yearName.test(spoken);
  if (yearName.test(spoken) && values.every((value) => value < 3000)) return true;
  return values.length > 1 && (values.every(isDateCode) || areSerial(values));
}

/** How to show a column, if the report doesn't say. */
export function formattingFor(name: string, cells: unknown[], given: Formatting = {}): Formatting {
  return !given.format && !given.currency && areIdentifiers(name, cells) ? { format: "text" } : given;
}
