/** Works an answer out once for each client, series or view. It must not change while that lives. */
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
