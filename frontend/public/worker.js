// Phones only show notifications through a service worker. This one caches nothing, and intercepts no request.
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openSession(event.notification.tag));
});

async function openSession(path) {
  const tabs = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const matchingTab = tabs.find((tab) => new URL(tab.url).pathname === path);
  return matchingTab ? matchingTab.focus() : self.clients.openWindow(path);
}
