const circle = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const paths = {
  agent: "M12 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6M12 10v4M6 20v-4a2 2 0 0 1 2-2h8a2 2 0 0 1 2 2v4",
  alert: `${circle}M12 8v5M12 16.5v.01`,
  attach: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3 3 0 0 1 4.3 4.3L10 16a1.4 1.4 0 0 1-2-2l6.5-6.5",
  chart: "M5 20v-7M12 20V5M19 20V10",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6l6 6-6 6",
  clock: `${circle}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  code: "M8.5 7.5L4 12l4.5 4.5M15.5 7.5L20 12l-4.5 4.5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  edit: "M4.5 19.5l1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  file: "M13 3H7a1.5 1.5 0 0 0-1.5 1.5v15A1.5 1.5 0 0 0 7 21h10a1.5 1.5 0 0 0 1.5-1.5v-11zM13 3v5.5h5.5",
  flask: "M9 3.5h6M10 3.5V10l-5 8.5a1.3 1.3 0 0 0 1.2 2h11.6a1.3 1.3 0 0 0 1.2-2L14 10V3.5M7.5 15h9",
  flow: "M4 4h7v5H4zM13 15h7v5h-7zM7.5 9v8.5H13",
  fork: "M7 4v16M7 14c0-4 10-2 10-7V4M14 6.5l3-3 3 3",
  inbox: "M3.5 13L6 5h12l2.5 8v6h-17zM3.5 13h5l1.5 2.5h4l1.5-2.5h5",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  menu: "M4 7h16M4 12h16M4 17h16",
  plus: "M12 5v14M5 12h14",
  question: `${circle}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.5v.01`,
  receipt: "M6 3.5h12v17l-3-2-3 2-3-2-3 2zM9.5 8.5h5M9.5 12.5h5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l7.5 3v6c0 4.3-3 7.5-7.5 9-4.5-1.5-7.5-4.7-7.5-9V6zM9 12l2.2 2.2L15 10",
  spark: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  stop: "M7.5 7.5h9v9h-9z",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  undo: "M8.5 5L4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H10",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`glyph ${name}-glyph`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
