export { type Static, type TObject, type TSchema, Type } from '@sinclair/typebox'
export * from './admission.ts'
export * from './applied.ts'
export { checkHook } from './check.ts'
export {
  Condition,
  findCondition,
  type Reasons,
  ready,
  reconciling,
  resting,
  type State,
  stalled,
  timestamp,
} from './conditions.ts'
export * from './custom-kind.ts'
export { CONTROLLER_UID, hold, identityOf, LAST_APPLIED, lastApplied } from './holding.ts'
export * from './hook.ts'
export { controllerOf, KEEPER_NAME, keeperOf } from './keeping.ts'
export * from './kinds.ts'
export * from './names.ts'
export * from './object-set.ts'
export * from './objects.ts'
export * from './once-per.ts'
export * from './protocol.ts'
export * from './quantity.ts'
export { customize, standIns } from './related.ts'
export { type Rendering, type RenderOptions, refuseTypos, render } from './render.ts'
export * from './respond.ts'
export * from './schema.ts'
export * from './stall.ts'
export * from './subjects.ts'
export { isRecord, reader, refuseUnknownFields } from './validation.ts'
