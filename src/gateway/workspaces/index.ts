import type { OpenSite } from '../site.ts'
import { Catalogue } from './catalogue.ts'
import { addTicketRoute } from './entry.ts'
import { addLifecyclePages } from './lifecycle-pages.ts'
import { addListPage, join } from './list-page.ts'
import { addNewPage } from './new-page.ts'
import { addOpenPage } from './open-page.ts'
import { WorkspaceProxy } from './proxy.ts'
import { addSettingsPage } from './settings-page.ts'

const PAGES = [addListPage, addNewPage, addOpenPage, addLifecyclePages, addSettingsPage, addTicketRoute]

/** The site of a cluster that runs workspaces. */
export const openWorkspaces: OpenSite = (context) => {
  const catalogue = new Catalogue(context)
  const proxy = new WorkspaceProxy(context, catalogue)
  return {
    links: [
      ['/', 'Workspaces'],
      ['/trash', 'Trash'],
      ['/settings', 'Settings'],
    ],
    addPages(app) {
      for (const add of PAGES) add(app, context, catalogue)
    },
    welcome: (visitor) => join(visitor),
    proxy: (label, incoming, response, early) => proxy.handle({ label, incoming, response, early }),
    isReady: () => catalogue.ready,
    close() {
      catalogue.close()
      proxy.close()
    },
  }
}
