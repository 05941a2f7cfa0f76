addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const isOwnKey = event.key === "Enter" && event.target.matches("a, button, summary");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || isOwnKey || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  target.click();
  target.closest("details[open]")?.querySelector("textarea")?.focus();
});
