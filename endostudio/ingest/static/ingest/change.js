import { act } from "../platform/api.js";

// Asks the API for a change, then refreshes the page's live part or shows why it was refused.
// Says whether it was made.
export async function change(method, path, data) {
  const problem = document.getElementById("problem");
  try {
    await act(method, path, data);
    problem.hidden = true;
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
    problem.scrollIntoView({ block: "nearest" });
  }
  // A refresh that is on its way shows the page as it was, and htmx would drop ours behind it.
  htmx.trigger("#live", "htmx:abort");
  document.body.dispatchEvent(new Event("changed"));
  return problem.hidden;
}
