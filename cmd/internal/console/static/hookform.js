const words = (text) => text.split(" ").filter(Boolean);

// narrowForm offers only what the chosen events and action allow. A field that
// holds something stays in view, lest saving drop it unseen.
export function narrowForm(form) {
  const chooser = form.elements.namedItem("action");
  const actions = [...chooser.options].map(({ value }) => value);
  function narrow() {
    const offers = [...form.querySelectorAll("[name=events]:checked")].map((box) => words(box.dataset.offers));
    const offered = ({ dataset: { needs } }) => !needs || offers.every((abilities) => abilities.includes(needs));
    for (const option of form.querySelectorAll("option")) {
      option.hidden = option.disabled = !offered(option) && !option.selected;
    }
    for (const field of form.querySelectorAll(".field")) {
      const owner = field.dataset.key.split(".")[0];
      const foreign = actions.includes(owner) && owner !== chooser.value;
      const fits = offered(field) && (!field.dataset.actions || words(field.dataset.actions).includes(chooser.value));
      const filled = [...field.elements].some((control) => (control.type === "checkbox" ? control.checked : control.value));
      field.hidden = field.disabled = foreign || (!fits && !filled);
    }
  }
  form.addEventListener("change", narrow);
  narrow();
}
