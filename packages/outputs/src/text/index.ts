export { renderComparison } from './comparison';
export { renderText } from './report';
