/** One run of a report against its frames: it is opened, and then its controls are worked. */
import { cloneElement, createElement, type ElementType, isValidElement, type ReactElement } from "react";
import { createRoot } from "react-dom/client";
import * as recharts from "recharts";
import { createReportElement, type Props } from "../../frame/elements";
import { handleForms } from "../../frame/forms";
import { frameLoader } from "../../frame/frames";
import type { Icon } from "../../frame/messages";
import { type Environment, evaluate, type Module, modulesOf } from "../../frame/program";
import { Theme } from "../../frame/theme";
import * as kit from "../../kit";
import { settingAmong, takesSetting } from "../../kit/format";
import { Panel } from "../../kit/panel";
import { TabsContent } from "../../ui";
import type { Diagnostic, Place } from "../diagnostic";
import { Blocks, type Moment } from "./blocks";
import { Explorer } from "./controls";
import { Data, type Frame } from "./data";
import { onLinkClick, restartChance, settle } from "./dom";
import { explain } from "./exports";
import { type Fiber, fiberOf, nearest, walk } from "./fibers";
import { fieldsOf, isRechartsChart, partsOf } from "./fields";
import { Findings } from "./findings";
import { describeFlaw, flawFinder, lostNumber } from "./flaws";
import type { Site } from "./instrument";
import { linkFault } from "./links";
import type { Program } from "./program";
import { checkWord, kitNames } from "./props";
import { Warnings } from "./warnings";
import { Watcher } from "./watcher";

export interface Setup {
  program: Program;
  icons: Record<string, Icon>;
  /** By the names that the code loads. */
  frames: Map<string, Frame>;
  samples: { date: string; letter: string };
  /** The Recharts charts that have been drawn, in this trial or an earlier one. */
  drawn: Set<string>;
  /** Says, after so many steps, whether there is time for another. */
  mayContinue: (steps: number) => boolean;
}

/** Takes the place of a chart that has been drawn before, since drawing is most of a trial's cost. */
const Drawn = (_: { chart: ReactElement }) => null;

/** Recharts shows a tooltip that is opened this way before it has a point, as it never does under a pointer. */
function WithAPoint({ own, ...props }: Props) {
  const given = { ...props, active: Boolean(props.active && (props.payload as unknown[])?.length) };
  return isValidElement(own) ? cloneElement(own, given) : createElement(own as ElementType, given);
}

function opened(tooltip: Props): Props {
  const content = tooltip.content ? createElement(WithAPoint, { own: tooltip.content }) : undefined;
  return { ...tooltip, defaultIndex: 0, content };
}

export class Trial {
  readonly data: Data;
  readonly watcher: Watcher;
  readonly explorer: Explorer;
  readonly warnings = new Warnings();
  /** What the page showed at each step. */
  readonly transcript: string[] = [];
  title = "";
  private readonly setup: Setup;
  private readonly findings = new Findings();
  private readonly blocks: Blocks;
  private readonly flawIn: (text: string) => string | undefined;
  private readonly sites = new WeakMap<object, Site>();
  private readonly container = document.createElement("div");
  private readonly root = createRoot(this.container, {
    onUncaughtError: (error, more) => this.fail(error, more),
  });
  private readonly keyed: Props[] = [];
  private moment: Moment = "opening";
  private crashed = false;

  constructor(setup: Setup) {
    const { program } = setup;
    this.setup = setup;
    this.data = new Data([...new Set(setup.frames.values())]);
    this.flawIn = flawFinder(program.vocabulary, this.data);
    const placeOf = (props: object) => program.placeOf(this.sites.get(props));
    this.blocks = new Blocks({ data: this.data, findings: this.findings, flawIn: this.flawIn, placeOf });
    this.watcher = new Watcher(program, this.data, this.findings, (element, site) =>
      this.made(element, site),
    );
    this.explorer = new Explorer({
      container: this.container,
      sourceOf: (element) => this.siteAbove(fiberOf(element))?.node.start,
      isSpelt: (text) => program.vocabulary.texts.has(text),
      samples: setup.samples,
      after: (action, typed) => this.step(action, typed),
    });
  }

  /** The sites of the charts and tables whose fields have been held against rows. */
  get withRows(): Set<Site> {
    return new Set([...this.blocks.checked].flatMap((props) => this.sites.get(props) ?? []));
  }

  /** The fields that parts of Recharts name from within the report's own components, apart from their charts. */
  get looseKeys(): string[] {
    return this.keyed
      .filter((props) => !this.blocks.checked.has(props))
      .map(({ dataKey }) => String(dataKey));
  }

  get modules(): Record<string, Module> {
    return modulesOf(this.environment());
  }

  async run(): Promise<Diagnostic[]> {
    restartChance();
    this.watcher.install();
    for (const event of ["uncaughtException", "unhandledRejection"])
      process.removeAllListeners(event).on(event, (error) => this.fail(error));
    onLinkClick((link) => this.checkLink(link, this.setup.program.placeIn(new Error().stack)));
    handleForms(this.container);
    document.body.append(this.container);
    evaluate(this.setup.program.run, this.environment()).then(
      (report) => this.root.render(report()),
      (error) => this.fail(error),
    );
    await settle(8);
    this.inspect();
    const heading = ["h1", "h2", "h3", ".gb-title"]
      .map((selector) => this.container.querySelector(selector))
      .find(Boolean);
    this.title = heading?.textContent ?? "";
    const isBlank = this.container.textContent?.trim() === "" && !this.container.firstElementChild;
    if (!this.crashed) await this.explorer.explore();
    this.root.unmount();
    this.container.remove();

    const found = [...this.blocks.absentFields(), ...this.findings.list()];
    const misreads = this.watcher.misreads.list(found.length > 0);
    // A wrong column is the cause of the NaN that it leads to, and says more.
    const all = [...misreads, ...found.filter(({ kind }) => kind !== "render" || misreads.length === 0)];
    if (all.length > 0 || !isBlank) return all;
    return [
      { kind: "render", message: "the report shows nothing", suggestion: "return JSX from its component" },
    ];
  }

  private environment(): Environment {
    return {
      libraries: { kit: this.watchedKit(), recharts, Theme },
      icons: this.setup.icons,
      loadFrame: frameLoader((name) => this.setup.frames.get(name)?.rows),
      createElement(type, props, ...children) {
        // What is behind a tab is printed, and what is in a tooltip has to work too.
        if (type === TabsContent)
          return createReportElement(type, { ...props, forceMount: true }, ...children);
        return createReportElement(
          type,
          type === recharts.Tooltip ? opened(props ?? {}) : props,
          ...children,
        );
      },
    };
  }

  private watchedKit(): Module {
    const { formatCurrency, formatNumber, formatPercent } = kit;
    const watched = Object.entries({ formatCurrency, formatNumber, formatPercent }).map(([name, format]) => {
      const watch = (value: unknown, ...given: unknown[]) => {
        const complaint = format === formatNumber && checkWord("format", settingAmong(given));
        if (complaint)
          this.findings.add({
            kind: "field",
            ...complaint,
            ...this.setup.program.placeIn(new Error().stack),
          });
        const isLost = typeof value === "number" && !Number.isFinite(value);
        return format(value, ...given) + (isLost ? lostNumber : "");
      };
      if (takesSetting.has(format)) takesSetting.add(watch);
      return [name, watch];
    });
    return { ...kit, ...Object.fromEntries(watched) };
  }

  private fail(error: unknown, more?: { componentStack?: string | undefined }): void {
    this.crashed = true;
    const stack = `${error instanceof Error ? error.stack : ""}\n${more?.componentStack}`;
    this.findings.add({ ...explain(error, this.modules), ...this.setup.program.placeIn(stack) });
  }

  private made(element: ReactElement, site: Site): ReactElement {
    this.sites.set(element.props as object, site);
    if ((element.props as Props).dataKey) this.keyed.push(element.props as Props);
    const isChart = isRechartsChart(element.type);
    if (isChart || kitNames.has(element.type)) this.blocks.checkMade(element);
    if (!isChart) return element;
    if (partsOf(element).some(({ props }) => props.onClick)) {
      const clickable = cloneElement(element, { className: "clickable" } as Props);
      this.sites.set(clickable.props as object, site);
      return clickable;
    }
    const drawn = this.setup.drawn.has(this.signature(element));
    return drawn ? createElement(Drawn, { key: element.key, chart: element }) : element;
  }

  private signature(chart: ReactElement): string {
    const fields = fieldsOf(chart).map(({ name, rows }) => `${name} ${rows.length > 0}`);
    return `${this.sites.get(chart.props as object)?.node.start} ${partsOf(chart).length} ${fields}`;
  }

  private siteAbove(fiber: Fiber | undefined): Site | undefined {
    return nearest(fiber, (props) => this.sites.get(props));
  }

  private async step(action: string, typed: boolean): Promise<boolean> {
    this.findings.lastAction = action;
    // What was typed may live on in the report's state.
    this.moment = typed || this.moment === "typed" ? "typed" : "chosen";
    await settle(2);
    this.inspect();
    return !this.crashed && this.setup.mayContinue(this.transcript.length);
  }

  private checkLink(link: Element, place: Place): void {
    const fault = linkFault(link);
    if (fault) this.findings.add({ kind: "render", ...fault, ...place });
  }

  /** A browser ignores a size of NaN, so a bar that is made by hand would fill its row. */
  private checkSize(fiber: Fiber, style: Props | undefined): void {
    if (!/NaN/.test(`${style?.width} ${style?.height}`) || this.data.frames.some(({ rows }) => !rows.length))
      return;
    const place = this.setup.program.placeOf(this.sites.get(fiber.memoizedProps as Props));
    if (place.line) this.findings.add({ ...describeFlaw("NaN", "this element's size"), ...place });
  }

  /** Checks the settled page, and adds it to the transcript. */
  private inspect(): void {
    const { program } = this.setup;
    const shown: string[] = [];
    walk(this.root, (fiber) => {
      const props = fiber.memoizedProps;
      if (props === null || props === undefined) return true;
      const text =
        typeof props === "string" ? props : typeof fiber.elementType === "string" && props.children;
      if (typeof text === "string" || typeof text === "number") shown.push(String(text));
      return typeof props === "string" || this.inspectComponent(fiber, props, shown);
    });
    this.transcript.push(shown.join("\n"));

    const placeOf = (element: Element | null) =>
      program.placeOf(this.siteAbove(element ? fiberOf(element) : undefined));
    for (const link of this.container.querySelectorAll("a[href], form[action]"))
      this.checkLink(link, placeOf(link));
    if (this.moment === "typed") return;
    for (const element of this.container.querySelectorAll<HTMLInputElement>("[title], input")) {
      const word = this.flawIn(`${element.getAttribute("title") ?? ""} ${element.value ?? ""}`);
      if (word) this.findings.add({ ...describeFlaw(word, "the page"), ...placeOf(element) });
    }
    const texts = document.createTreeWalker(this.container, NodeFilter.SHOW_TEXT);
    const hasRows = this.data.frames.every(({ rows }) => rows.length > 0);
    while (texts.nextNode()) {
      const { nodeValue, parentElement } = texts.currentNode;
      const isLost = this.moment === "opening" && hasRows && nodeValue?.includes(lostNumber);
      const word = isLost ? "NaN" : this.flawIn(nodeValue ?? "");
      if (word) this.findings.add({ ...describeFlaw(word, "the page"), ...placeOf(parentElement) });
    }
  }

  /** Returns whether what is beneath the component belongs in the transcript. */
  private inspectComponent(fiber: Fiber, props: Props, shown: string[]): boolean {
    const type = fiber.elementType;
    const element = (type === Drawn ? props.chart : { type, props }) as ReactElement;
    const isChart = isRechartsChart(element.type);
    if (isChart || kitNames.has(type)) {
      try {
        shown.push(this.blocks.checkShown(element, this.moment));
      } catch (error) {
        this.fail(error);
      }
    }
    if (isChart) this.setup.drawn.add(this.signature(element));
    if (typeof type === "string" && this.moment === "opening") this.checkSize(fiber, props.style as Props);
    if (type === Panel || type === kit.KPI) {
      let owner: Fiber | null = fiber;
      while (owner && !kitNames.has(owner.elementType)) owner = owner.return;
      const notes = type === Panel ? ((props.notes ?? []) as string[]) : [];
      const place = this.setup.program.placeOf(this.siteAbove(fiber));
      this.warnings.add(kitNames.get(owner?.elementType) ?? "", owner?.memoizedProps as Props, notes, place);
    }
    return !isChart;
  }
}
