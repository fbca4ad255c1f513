// The jobs that the server keeps running, and its scheduled tasks.
import { hasSeveralApplications } from "./api.js";
import { byId, element, showRows } from "./dom.js";
import { formatCount, formatTime } from "./format.js";
import { isConfirmed, order } from "./notice.js";

/** @param {import("./api.js").Exit | null} exit */
function formatExit(exit) {
  if (!exit) return "none yet";
  const how = exit.signal ? `signal ${exit.signal}` : `code ${exit.code}`;
  return `${how} at ${formatTime(exit.time)}`;
}

/** @param {string} state */
function stateBadge(state) {
  return element("span", { class: `state ${state}` }, state);
}

/** @param {{application: string, name: string, state: string}} task */
function runButton({ application, name, state }) {
  const button = element("button", { class: "quiet", "aria-label": `Run ${name} now` }, "Run now");
  button.toggleAttribute("disabled", state === "running");
  button.addEventListener("click", async () => {
    if (!await isConfirmed(`Run ${name} now?`, "Its schedule stays as it is.", "Run")) return;
    order("tasks/run", { application, task: name }, `Started ${name}`);
  });
  return button;
}

/** @type {import("./tabs.js").Tab} */
export const jobsTab = {
  id: "jobs",
  title: "Jobs",
  show(overview) {
    const { jobs, tasks } = overview;
    const namesOf = (/** @type {{application: string, name: string}} */ { application, name }) =>
      (hasSeveralApplications(overview) ? [application, name] : [name]);
    const jobRows = jobs.map((job) =>
      [...namesOf(job), stateBadge(job.state), `${job.running} of ${job.count}`,
        ...[job.restarts, job.failures].map(formatCount), formatExit(job.lastExit)]);
    showRows(byId("job-rows"), jobRows, "No jobs. Q.jobs names scripts to keep running.");

    const taskRows = tasks.map((task) =>
      [...namesOf(task), stateBadge(task.state),
        task.nextRun ? formatTime(task.nextRun) : "none",
        ...[task.runs, task.failures, task.timeouts, task.skipped].map(formatCount),
        formatExit(task.lastExit), runButton(task)]);
    showRows(byId("task-rows"), taskRows, "No tasks. Q.scheduler names scripts to run on time.");
  },
};
