export * from "./configurations.ts";
export { injectAdmission } from "./injection.ts";
export { ADMISSION_REVIEW, type AdmissionRequest, readReview, type AdmissionVerdict } from "./review.ts";
export { validateAdmission } from "./validation.ts";
export { readInjectorConfigMap } from "./injector-config.ts";
export { injectManifest } from "./manifests.ts";
