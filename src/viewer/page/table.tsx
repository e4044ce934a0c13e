import type { ComponentChildren, JSX } from 'preact'

interface Props {
  title: string
  note?: string
  columns: string[]
  /** The first cell of a row names it, and the others are figures. */
  rows: ComponentChildren[][]
  children?: ComponentChildren
}

export function Table({ title, note, columns, rows, children }: Props): JSX.Element | null {
  if (rows.length === 0 && !children) return null
  return (
    <section class="card">
      <h2>{title}</h2>
      {note && <p class="faint">{note}</p>}
      <div class="scrolls">
        <table aria-label={title}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th scope="col">{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([name, ...figures]) => (
              <tr>
                <th scope="row">{name}</th>
                {figures.map((figure) => (
                  <td>{figure}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {children}
    </section>
  )
}
