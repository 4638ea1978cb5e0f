export { startDetect } from './detect/role';
export { startExtract } from './extract/role';
export type { FleetSnapshot } from './fleet/fleet-state';
export { type FleetFeed, startFleetFeed } from './fleet/role';
export { type GatewayProducer, startGatewayProducer } from './gateway-producer';
export type * from './role';
export { kafkaSettings, type KafkaSettings } from './settings';
