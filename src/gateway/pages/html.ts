/** Markup that we wrote. Everything else that enters a page is escaped. */
export class Html {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }
}

export type Content = Html | string | number | false | null | undefined | readonly Content[]

function markup(content: Content): string {
  if (content instanceof Html) return content.text
  if (Array.isArray(content)) return content.map(markup).join('')
  if (content === false || content === null || content === undefined) return ''
  return String(content).replace(/["&'<>]/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** Values are safe between tags and in quoted attributes. An address must also be one that we made. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(strings.reduce((text, string, index) => text + markup(values[index - 1]) + string))
}
