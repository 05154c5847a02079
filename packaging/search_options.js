// The search reads a leading dash as "without this word", so a search for an option such as --fuzzy would find nothing.
const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (message, ...rest) {
  const isQuery = typeof message?.data === "string";
  post.call(this, isQuery ? { ...message, data: message.data.replace(/(^|\s)--/g, "$1") } : message, ...rest);
};
