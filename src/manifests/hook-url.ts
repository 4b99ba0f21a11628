/** Where the bundled Metacontroller finds the hook server. Alone in its file, so that help need not load the SDK. */
export const DEFAULT_HOOK_URL = 'https://127.0.0.1:8443'
