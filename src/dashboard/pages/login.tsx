// The two pages that anyone may see.
import type { FC, PropsWithChildren } from 'hono/jsx';
import { Brand, Document } from '../parts/layout.tsx';

const LoginLayout: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <Document title={title}>
    <main class="login">
      <Brand />
      <div class="card">
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  </Document>
);

export const LogIn: FC<{ back: string; refused?: boolean }> = ({ back, refused }) => (
  <LoginLayout title="Log in">
    <form method="post" action="/login">
      <input type="hidden" name="back" value={back} />
      <label>
        Admin token
        <input type="password" name="token" autocomplete="current-password" required autofocus />
      </label>
      {refused && (
        <p class="notice bad" role="alert">
          That is not this Worker's admin token.
        </p>
      )}
      <button class="primary">Log in</button>
    </form>
    <p class="muted">
      <code>sluice drain</code> and <code>sluice serve</code> print the file that holds it. On Cloudflare it is the
      secret <code>SLUICE_ADMIN_TOKEN</code>.
    </p>
  </LoginLayout>
);

export const Trouble: FC<{ message: string }> = ({ message }) => (
  <LoginLayout title="That did not work">
    <p>{message}</p>
    <p>
      <a href="/">Go to the overview</a>
    </p>
  </LoginLayout>
);
