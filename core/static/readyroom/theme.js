// Not a module: it must run before the first paint.
{
  const apply = () => {
    const theme = localStorage.getItem("theme") ?? "system";
    document.documentElement.dataset.theme = theme;
    for (const button of document.querySelectorAll("[data-set-theme]")) {
      button.ariaPressed = button.dataset.setTheme === theme;
    }
  };
  apply();
  addEventListener("DOMContentLoaded", apply);
  addEventListener("storage", apply);
  addEventListener("click", ({ target }) => {
    const button = target.closest("[data-set-theme]");
    if (!button) return;
    localStorage.setItem("theme", button.dataset.setTheme);
    apply();
  });
}
