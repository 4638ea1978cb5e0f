// Answers that are worked out once. The engine asks for some of them about every series in every minute.
import type { Activity, Series } from '../detector/view';

/** Works an answer out once for each subject, such as a view. It must not change while that lives. */
export function remembered<Subject extends object, Answer>(
  answerFor: (subject: Subject) => Answer,
): (subject: Subject) => Answer {
  const answers = new WeakMap<Subject, Answer>();
  return (subject) => {
    let answer = answers.get(subject);
    if (answer === undefined) answers.set(subject, (answer = answerFor(subject)));
    return answer;
  };
}

// Each question below takes a place in every subject's `answers` for good, so declare it once, in a module.
let callQuestions = 0;
let seriesQuestions = 0;

/** For what follows from a client's name and class and its call. Clusters with one config share the answers. */
export function rememberedByCall<Answer, Context = void>(
  answerFor: (activity: Activity, context: Context) => Answer,
): (activity: Activity, context: Context) => Answer {
  const place = callQuestions++;
  return (activity, context) => (activity.answers[place] ??= answerFor(activity, context)) as Answer;
}

/** For what follows from a series' key. */
export function rememberedBySeries<Answer>(
  answerFor: (series: Series) => Answer,
): (series: Series) => Answer {
  const place = seriesQuestions++;
  return (series) => ((series.answers ??= new Array(seriesQuestions))[place] ??= answerFor(series)) as Answer;
}

export const noCallAnswers = (): unknown[] => new Array(callQuestions);
