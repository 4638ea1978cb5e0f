export type * from './role';
export { kafkaSettings, type KafkaSettings } from './settings';
