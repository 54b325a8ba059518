"""A scripted Telegram that stands in for Telethon's sender, under the real client. It opens no socket.

It knows only requests that read or log in, so one that joined or sent would fail the test.
"""

# Methods are named after the requests that they answer.
# ruff: noqa: N802

import asyncio
import hashlib
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime
from unittest.mock import patch

from telethon import errors, password, types
from telethon.crypto import AuthKey
from telethon.extensions import BinaryReader
from telethon.sessions import StringSession

API_HASH = "0123456789abcdef-secret-hash"
KEY = AuthKey(bytes(range(256)))
_SECRET = 123_456_789
ME = types.User(1, is_self=True, access_hash=11, first_name="Watcher")


def login_text(port=1):
    session = StringSession()
    session.set_dc(2, "127.0.0.1", port)
    session.auth_key = KEY
    return session.save()


@dataclass
class Chat:
    id: int
    name: str | None
    group: bool = False
    basic: bool = False
    forum: bool = False
    linked: int | None = None
    migrated_to: int | None = None
    migrated_from: int | None = None
    error: type | None = None
    withheld: set = field(default_factory=set)
    messages: list = field(default_factory=list)
    log: list = field(default_factory=list)
    log_from: int = 0
    top: int = 0

    @property
    def peer(self):
        return types.PeerChat(self.id) if self.basic else types.PeerChannel(self.id)

    def entity(self):
        title, photo = f"Title {self.id}", types.ChatPhotoEmpty()
        if self.basic:
            moved = self.migrated_to and types.InputChannel(self.migrated_to, self.migrated_to * 7)
            return types.Chat(self.id, title, photo, 3, None, 1, migrated_to=moved)
        kind = {"megagroup": self.group, "broadcast": not self.group, "forum": self.forum}
        return types.Channel(self.id, title, photo, None, access_hash=self.id * 7, username=self.name, **kind)

    def post(self, time: datetime, text="", action=None, **fields):
        self.top += 1
        time = time.replace(microsecond=0)
        if action:
            self.messages.append(types.MessageService(self.top, self.peer, time, action=action))
        else:
            self.messages.append(types.Message(self.top, self.peer, time, text, **fields))
        self.log.append(("new", self.top))
        return self.top

    def find(self, number):
        return next((item for item in self.messages if item.id == number), types.MessageEmpty(number, self.peer))

    def edit(self, number, time, text):
        self.find(number).message, self.find(number).edit_date = text, time
        self.log.append(("edit", number))

    def delete(self, number):
        self.messages = [item for item in self.messages if item.id != number]
        self.log.append(("delete", number))


class Script:
    def __init__(self, clock, *, wire=True):
        self.clock, self.wire = clock, wire
        self.chats, self.requests, self.connections = {}, [], 0
        self.offline, self.authorised, self.password = False, True, None
        self.interruptions = {}
        """By a request's name and its number among those: what is raised, or a function that is called first."""
        self._counts = {}

    def add(self, number, name, **options):
        self.chats[number] = Chat(number, name, **options)
        return self.chats[number]

    def times(self, name):
        return [time for time, request in self.requests if request == name]

    def sender(self, *arguments, **options):
        return Sender(self)

    def answering(self):
        """Meanwhile, Telethon's clients talk to this."""
        return patch("telethon.client.telegrambaseclient.MTProtoSender", self.sender)

    def answer(self, request):
        if self.wire:
            bytes(request)
        while hasattr(request, "query"):
            request = request.query
        name = type(request).__name__.removesuffix("Request")
        self.requests.append((self.clock(), name))
        self._counts[name] = self._counts.get(name, 0) + 1
        if self.offline:
            raise ConnectionError
        if interruption := self.interruptions.pop((name, self._counts[name]), None):
            if not callable(interruption):
                raise interruption
            interruption()
        if not self.authorised and name not in {"GetConfig", "SendCode", "SignIn", "GetPassword", "CheckPassword"}:
            raise errors.AuthKeyUnregisteredError(request)
        reply = getattr(self, name)(request)
        return BinaryReader(bytes(reply)).tgread_object() if self.wire and hasattr(reply, "CONSTRUCTOR_ID") else reply

    def _chat(self, peer):
        chat = self.chats[getattr(peer, "channel_id", None) or peer.chat_id]
        if not chat.basic and peer.access_hash != chat.id * 7:
            raise errors.ChannelInvalidError(None)
        if chat.error:
            raise chat.error(None)
        return chat

    def GetConfig(self, request):
        return None

    def GetUsers(self, request):
        return [ME]

    def GetState(self, request):
        return types.updates.State(1, 0, self.clock(), 1, 0)

    def GetDifference(self, request):
        return types.updates.DifferenceEmpty(self.clock(), 1)

    def ResolveUsername(self, request):
        for chat in self.chats.values():
            if chat.name == request.username:
                return types.contacts.ResolvedPeer(chat.peer, [chat.entity()], [])
        raise errors.UsernameNotOccupiedError(request)

    def GetChats(self, request):
        return types.messages.Chats([self.chats[number].entity() for number in request.id])

    def GetFullChannel(self, request):
        chat = self._chat(request.channel)
        migration = {"migrated_from_chat_id": chat.migrated_from, "migrated_from_max_id": chat.migrated_from and 1}
        basics = (chat.id, "", 0, 0, 0, types.PhotoEmpty(0), types.PeerNotifySettings(), [], len(chat.log))
        full = types.ChannelFull(*basics, linked_chat_id=chat.linked, **migration)
        return types.messages.ChatFull(full, [self.chats[n].entity() for n in (chat.id, chat.linked) if n], [])

    def GetHistory(self, request):
        chat = self._chat(request.peer)
        end = len(chat.messages)
        if request.offset_id:
            end = bisect_left(chat.messages, request.offset_id, key=lambda item: item.id)
        elif request.offset_date:
            end = bisect_left(chat.messages, request.offset_date, key=lambda item: item.date)
        page = chat.messages[max(0, end - min(request.limit, 100)) : end]
        return self._messages(chat, [item for item in reversed(page) if item.id not in chat.withheld])

    def GetMessages(self, request):
        chat = self._chat(request.channel)
        return self._messages(chat, [chat.find(wanted.id) for wanted in request.id])

    def _messages(self, chat, messages):
        if chat.basic:
            return types.messages.Messages(messages=messages, topics=[], chats=[chat.entity()], users=[])
        return types.messages.ChannelMessages(len(chat.log), len(chat.messages), messages, [], [chat.entity()], [])

    def GetChannelDifference(self, request):
        chat = self._chat(request.channel)
        if request.pts < chat.log_from:
            dialog = types.Dialog(chat.peer, chat.top, 0, 0, 0, 0, 0, 0, types.PeerNotifySettings(), pts=len(chat.log))
            return types.updates.ChannelDifferenceTooLong(dialog, [], [], [], final=True)
        events = chat.log[request.pts : request.pts + request.limit]
        new = [number for kind, number in events if kind == "new"]
        updates = [types.UpdateDeleteChannelMessages(chat.id, [n], 0, 1) for kind, n in events if kind == "delete"]
        updates += [
            types.UpdateEditChannelMessage(chat.find(n), 0, 1) for k, n in events if k == "edit" and n not in new
        ]
        pts = request.pts + len(events)
        return types.updates.ChannelDifference(pts, list(map(chat.find, new)), updates, [], [], pts == len(chat.log))

    def SendCode(self, request):
        if request.api_hash != API_HASH:
            raise errors.ApiIdInvalidError(request)
        return types.auth.SentCode(types.auth.SentCodeTypeApp(5), "code-hash")

    def SignIn(self, request):
        if request.phone_code != "12345":
            raise errors.PhoneCodeInvalidError(request)
        if self.password:
            raise errors.SessionPasswordNeededError(request)
        return self._authorise()

    def GetPassword(self, request):
        """The server's half of SRP."""
        algorithm = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow(b"a", b"b", 3, _prime())
        p = int.from_bytes(algorithm.p)
        verifier = int.from_bytes(password.compute_digest(algorithm, self.password))
        public = ((int.from_bytes(_sha(algorithm.p, (3).to_bytes(256))) * verifier + pow(3, _SECRET, p)) % p).to_bytes(
            256
        )
        self._srp = p, verifier, public
        unknown = types.SecurePasswordKdfAlgoUnknown()
        current = {"has_password": True, "current_algo": algorithm, "srp_B": public, "srp_id": 1}
        return types.account.Password(algorithm, unknown, b"", **current)

    def CheckPassword(self, request):
        (p, verifier, public), theirs = self._srp, request.password.A
        shared = pow(int.from_bytes(theirs) * pow(verifier, int.from_bytes(_sha(theirs, public)), p), _SECRET, p)
        group = bytes(a ^ b for a, b in zip(_sha(p.to_bytes(256)), _sha((3).to_bytes(256)), strict=True))
        if _sha(group, _sha(b"a"), _sha(b"b"), theirs, public, _sha(shared.to_bytes(256))) != request.password.M1:
            raise errors.PasswordHashInvalidError(request)
        return self._authorise()

    def _authorise(self):
        self.authorised = True
        return types.auth.Authorization(ME)


def _sha(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def _prime():
    """Telegram's own, which Telethon holds as a constant, and accepts without a long test."""
    constants = password.check_prime_and_good.__code__.co_consts
    return bytes(next(value for value in constants if isinstance(value, tuple) and len(value) == 256))


class Sender:
    auth_key = KEY

    def __init__(self, script):
        self._script, self._connected = script, False

    async def connect(self, connection):
        if self._script.offline:
            raise ConnectionError
        self._script.connections += 1
        self._connected, self.disconnected = True, asyncio.get_running_loop().create_future()
        return True

    async def disconnect(self):
        self._connected = False

    def is_connected(self):
        return self._connected

    def _transport_connected(self):
        return False

    async def send(self, request, ordered=False):
        return self._script.answer(request)
