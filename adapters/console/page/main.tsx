import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Console } from "./console.tsx";
import { adoptLinkedToken, storedToken, storeToken } from "./session.ts";
import { SignIn } from "./sign-in.tsx";
import { restoreTheme } from "./theme.ts";

function App() {
  const [{ token, refusal }, setSession] = useState<{ token?: string; refusal?: string }>({ token: storedToken() });

  function change(token: string | undefined, refusal?: string): void {
    storeToken(token);
    setSession({ token, refusal });
  }

  // A new link that is pasted over an open page changes only its fragment.
  useEffect(() => {
    addEventListener("hashchange", () => {
      adoptLinkedToken();
      setSession((last) => (last.token === storedToken() ? last : { token: storedToken() }));
    });
  }, []);

  if (!token) return <SignIn refusal={refusal} onToken={change} />;
  return <Console key={token} token={token} onSignOut={(reason) => change(undefined, reason)} />;
}

adoptLinkedToken();
restoreTheme();
render(<App />, document.body);
