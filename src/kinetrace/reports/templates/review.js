// What the person has decided, and the label file that follows from it.
// A segment is "open" until it is reviewed, and then "accepted" or "deleted". A deleted one is time with no action.
const INSTANT_SECONDS = 0.3;

const review = {
  videos: data.videos.map((video) =>
    video.segments.map(([start, end, label, confidence]) => ({ start, end, label, confidence, state: "open" })),
  ),
  history: [],
  unsaved: false,

  // Changing a segment in any way is a review of it.
  change(video, segment, changes) {
    const at = this.videos[video].indexOf(segment), changed = { ...segment, state: "accepted", ...changes };
    this.history.push([video, this.videos[video]]);
    this.videos[video] = at < 0 ? [...this.videos[video], changed] : this.videos[video].with(at, changed);
    this.keep(true);
    return changed;
  },

  // Returns the number of the video that was changed.
  undo() {
    const [video, segments] = this.history.pop();
    this.videos[video] = segments;
    this.keep(true);
    return video;
  },

  // The browser holds the work between visits, where it allows that. Leaving with unsaved work asks anyway.
  keep(unsaved) {
    this.unsaved = unsaved;
    try {
      localStorage.setItem(`kinetrace ${data.id}`, JSON.stringify({ videos: this.videos, unsaved }));
    } catch {}
  },

  restore() {
    try {
      Object.assign(this, JSON.parse(localStorage.getItem(`kinetrace ${data.id}`)));
    } catch {}
  },

  // Reviewed time is watched, except where it overlaps a segment that is shown and has not been reviewed.
  rows(isShown) {
    return this.videos.flatMap((segments, at) => {
      const { name, duration } = data.videos[at];
      const span = ({ start, end }) =>
        start < end ? [start, end] : [Math.max(0, start - INSTANT_SECONDS), Math.min(duration, end + INSTANT_SECONDS)];
      const open = segments.filter((each) => each.state === "open" && isShown(each)).map(span);
      const reviewed = segments.filter((each) => each.state !== "open").sort((one, other) => one.start - other.start);
      return reviewed.flatMap((each) => {
        const [start, end] = span(each);
        const overlaps = open.map(([first, last]) => [Math.max(start, first), Math.min(end, last)]);
        return [
          ...(each.state === "accepted" ? [[name, each.start, each.end, each.label]] : []),
          [name, start, end, data.watched],
          ...overlaps.filter(([first, last]) => first < last).map((both) => [name, ...both, data.ignored]),
        ];
      });
    });
  },

  // The mark tells `train` that these rows replace earlier labels, and do not add to them.
  csv(isShown) {
    const guarded = new RegExp(`^(?:${data.guarded})`);
    const cell = (value) =>
      typeof value === "number"
        ? value.toFixed(3)
        : `"${guarded.test(value.replace(/^'+/, "")) ? "'" : ""}${value.replaceAll('"', '""')}"`;
    const lines = this.rows(isShown).map((row) => [...row, data.mark].map(cell).join(","));
    return ["\ufeffvideo,start,end,label,origin", ...lines, ""].join("\r\n");
  },
};
