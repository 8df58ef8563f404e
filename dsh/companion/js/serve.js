// Answers the signed calls of dshbridge, from this machine alone.
/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Operations } from './types.js' */
import { createHmac, timingSafeEqual } from 'node:crypto'
import { refusal } from './host.js'

const MAX_BODY = 8 << 20
const SIGNATURE = 'x-dshbridge-signature'

/**
 * The secret never travels: the caller signs the body with it, and the reply signs that signature.
 * @param {IncomingMessage} req @param {ServerResponse} res @param {string} secret @param {Operations} ops
 */
export async function serve(req, res, secret, ops) {
  /** @param {number} status */
  const refuse = status => { res.writeHead(status, { connection: 'close' }).end() }
  /** @param {Buffer | string} data */
  const sign = data => createHmac('sha256', secret).update(data).digest('hex')
  const signature = String(req.headers[SIGNATURE])
  const { remoteAddress = '', localAddress } = req.socket
  // A DSH that listens on a network's address sees this machine's callers come from that address.
  const isLocal = /^(::1$|(::ffff:)?127\.)/.test(remoteAddress) || remoteAddress === localAddress
  if (!isLocal) return refuse(403)
  if (req.method !== 'POST') return refuse(405)
  if (!/^[0-9a-f]{64}$/.test(signature)) return refuse(401)

  const chunks = []
  let size = 0
  for await (const chunk of req.iterator({ destroyOnReturn: false })) {
    size += chunk.length
    if (size > MAX_BODY) return refuse(413)
    chunks.push(chunk)
  }
  const body = Buffer.concat(chunks)
  if (!timingSafeEqual(Buffer.from(signature), Buffer.from(sign(body)))) return refuse(401)
  const reply = await answer(ops, JSON.parse(body.toString()))
  res.writeHead(200, { 'content-type': 'application/json', [SIGNATURE]: sign(`reply ${signature}`) }).end(reply)
}

/** @param {Operations} ops @param {{ op: string, args: unknown, limitMs: number }} call */
async function answer(ops, { op, args, limitMs }) {
  const limit = new AbortController()
  const timer = setTimeout(() => limit.abort(), limitMs).unref()
  try {
    if (!Object.hasOwn(ops, op)) throw refusal('unsupported', `no operation "${op}"`)
    const late = new Promise((_, reject) => limit.signal.addEventListener('abort', reject))
    return JSON.stringify({ value: await Promise.race([late, ops[op](args, limit.signal)]) ?? null })
  } catch (error) {
    const { reason, message = error } = Object(error)
    return JSON.stringify({ error: limit.signal.aborted ? { reason: 'timeout' } : { reason, message: String(message) } })
  } finally {
    clearTimeout(timer)
  }
}
