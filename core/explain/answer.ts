import { type Explainer, type Explanation, type MeshRequest, RequestError } from "./types.ts";

/** One bad request among many spoils no other. */
export type Answer =
  | { readonly explanation: Explanation; readonly error?: undefined }
  | { readonly explanation?: undefined; readonly error: string };

export function answer(explainer: Explainer, request: MeshRequest): Answer {
  try {
    return { explanation: explainer.explain(request) };
  } catch (error) {
    if (error instanceof RequestError) return { error: error.message };
    throw error;
  }
}
