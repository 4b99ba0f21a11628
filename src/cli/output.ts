import { Option } from 'commander'

/** `-o yaml|json`, for commands that print objects with `formatObjects`. */
export function outputOption(): Option {
  return new Option('-o, --output <format>', 'a YAML stream, or a JSON List').choices(['yaml', 'json']).default('yaml')
}
