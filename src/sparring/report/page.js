// Shows one frame of each replay at a time. Without a script, all of them are listed.
for (const replay of document.querySelectorAll(".replay")) {
  const frames = [...replay.querySelectorAll(".frame")];
  const [back, slider, next] = replay.querySelector("nav").children;
  const show = (step) => {
    slider.value = step;
    frames.forEach((frame, at) => frame.classList.toggle("shown", at === slider.valueAsNumber));
    back.disabled = slider.valueAsNumber === 0;
    next.disabled = slider.valueAsNumber === frames.length - 1;
  };
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  back.addEventListener("click", () => show(slider.valueAsNumber - 1));
  next.addEventListener("click", () => show(slider.valueAsNumber + 1));
  // A browser may put the slider back where it was, without an event, on returning to the page.
  addEventListener("pageshow", () => setTimeout(() => show(slider.valueAsNumber)));
  replay.classList.add("live");
  show(0);
}
