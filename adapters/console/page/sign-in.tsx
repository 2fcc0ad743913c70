import { useState } from "preact/hooks";
import { Problem } from "./parts.tsx";
import { isToken } from "./session.ts";

export function SignIn({ refusal, onToken }: { refusal?: string; onToken: (token: string) => void }) {
  const [text, setText] = useState("");
  const [problem, setProblem] = useState(refusal);

  function submit(event: Event): void {
    event.preventDefault();
    // A terminal may have wrapped it.
    const token = text.replace(/^\s*Bearer /i, "").replaceAll(/\s/g, "");
    if (isToken(token)) onToken(token);
    else setProblem("That is not a token. Paste the one line that the command prints.");
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1>
          <img src="icon.svg" alt="" width="32" height="32" /> Sign in to Luff
        </h1>
        <p>
          Paste an operator's token, from <code>luff token --admin</code>. It stays in this tab.
        </p>
        <label>
          Token
          <input
            type="password"
            autocomplete="off"
            autofocus
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <Problem>{problem}</Problem>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
