export { InputError, type Input } from './files/inputs';
export { readPaths, type FileRejection, type Progress, type ReadPathsOptions } from './files/read-paths';
export { stripBodies, type StrippedBatch } from './gateway/strip-bodies';
export { LIMITS } from './limits';
export {
  createReader,
  DEFAULT_CLUSTER,
  type Reader,
  type ReaderOptions,
  type ReadResult,
} from './reader/reader';
export {
  explainRejections,
  REJECTION_REASONS,
  type Rejection,
  type RejectionReason,
  type SourceCounts,
} from './rejections';
