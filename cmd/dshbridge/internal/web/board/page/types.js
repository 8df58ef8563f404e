/**
 * The parts of the tools' results that the page reads.
 *
 * @typedef {object} Task A row of dsh_tasks.
 * @property {string} sessionId
 * @property {string} title
 * @property {string} source
 * @property {boolean} isolated
 * @property {'open' | 'kept' | 'applied' | 'branched' | 'discarded'} state
 * @property {string} status
 * @property {string} [check]
 * @property {number} files
 * @property {number} added
 * @property {number} removed
 * @property {number} [costUsd]
 * @property {number} updatedAt
 *
 * @typedef {object} Result
 * @property {boolean} ok
 * @property {string} [error]
 * @property {string} [code]
 * @property {string} [next]
 * @property {string} [warning]
 * @property {string} [status] Only a turn has one, and then `ok` is about the turn and not the call.
 * @property {string} [finalText]
 * @property {number} [step]
 * @property {string[]} [activity]
 * @property {{command: string, status: string, exitCode?: number, rounds: number, output?: string}} [check]
 * @property {{kind: string, label: string}[]} [background]
 * @property {Task[]} [tasks]
 * @property {Approval[]} [pending]
 * @property {Questionnaire[]} [questions]
 * @property {ChangedFile[]} [files]
 * @property {string} [diff]
 * @property {string} [text]
 * @property {string[]} [leftOut]
 * @property {string[]} [conflicts]
 * @property {{files: ChangedFile[]}} [applied]
 * @property {string} [branch]
 *
 * @typedef {{path: string, status: string, added: number, removed: number, binary?: boolean}} ChangedFile
 * @typedef {{sessionId: string, approvalId: string, toolName: string, reason: string, arguments: unknown}} Approval
 * @typedef {{sessionId: string, questionId: string, questions: Question[]}} Questionnaire
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {string} question
 * @property {string} [header]
 * @property {string} [detail]
 * @property {{label: string, description?: string}[]} [options]
 * @property {boolean} [multiSelect]
 */

