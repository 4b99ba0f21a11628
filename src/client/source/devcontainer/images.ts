import { posix } from 'node:path'
import type { Field } from '../field.ts'
import { type ConversionOptions, chosenImages } from '../options.ts'
import type { Service } from './service.ts'

const EXAMPLE = 'registry.example.com/team'

/** `config` is the file's path from the project's folder. */
function howToPrebuild(config: string): string {
  const usual = ['.devcontainer/devcontainer.json', '.devcontainer.json'].includes(config)
  const choice = usual || !config.endsWith('devcontainer.json') ? '' : ` --config ${config}`
  return [
    'A workspace builds no images. Prebuild this one in a checkout of the project, and name the result:',
    `  npx @devcontainers/cli build --workspace-folder .${choice} --image-name ${EXAMPLE}/dev:1`,
    `  docker push ${EXAMPLE}/dev:1`,
    `Then run this command again with --image ${EXAMPLE}/dev:1`,
  ].join('\n')
}

/** What can be told from a devcontainer.json whose Compose file is missing. */
export function withoutCompose(root: Field, config: string): string {
  const features = root.get('features').entries()
  const need =
    features.length > 0
      ? `needs an image build for the features ${features.map(([name]) => name).join(', ')}`
      : 'needs an image build if that file gives it a Dockerfile'
  return [
    `It defines the service "${root.get('service').text()}", which ${need}.`,
    'Put the Compose file there, or run this command on the whole project.',
    howToPrebuild(config),
    'With --image and no Compose file, that service runs alone.',
  ].join('\n')
}

function dockerfileOf(build: Field): string {
  if (typeof build.value === 'string')
    return build.path.at(-1) === 'build' ? posix.join(build.text(), 'Dockerfile') : build.text()
  return build.get('dockerfile').optionalText() ?? 'Dockerfile'
}

function refuseBuild(service: Service, features: Field | undefined, config: string): void {
  const build = service.image ? undefined : service.build
  const names = features?.entries().map(([name]) => name) ?? []
  const needs = [build && `from ${dockerfileOf(build)}`, names.length > 0 && `for the features ${names.join(', ')}`]
  const place = build ?? (names.length > 0 ? features : undefined)
  if (!place) return
  const { name } = service
  const sideAdvice = `Build and push it, then run this command again with --image ${name}=${EXAMPLE}/${name}:1, or leave it out with runServices`
  const advice = features ? howToPrebuild(config) : sideAdvice
  throw place.error(`needs an image build ${needs.filter(Boolean).join(' and ')}.\n${advice}`)
}

/** Each service's image, in order. Throws for one that would have to be built. The first service is the main one. */
export function imagesOf(services: Service[], root: Field, config: string, options: ConversionOptions): string[] {
  const names = services.map(({ name }) => name)
  const chosen = chosenImages(options.images, names[0] as string, names)
  return services.map((service, index) => {
    const choice = chosen.get(service.name)
    if (choice) return choice
    refuseBuild(service, index === 0 ? root.get('features') : undefined, config)
    if (!service.image) {
      throw service.field.error(service.field === root ? 'needs image, build or dockerComposeFile' : 'needs an image')
    }
    if (service.build) options.warn(service.build.remark(`is not built: ${service.image.text()} must be in a registry`))
    return service.image.text()
  })
}
