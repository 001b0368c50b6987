// Who is signed in, so that a page shows only the buttons that would work. The server enforces the roles.

let current = { name: "", role: "", stations: [], isPaired: false, hasToken: false, methods: [""] };

export function setCaller(sent) {
  current = sent;
}

export const caller = () => current;

/** Whether the caller may call this method of the API, such as "HoldJob". */
export const may = (method) => current.methods.includes(method);
