import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { newProject } from '../support/project.ts';
import { storeContract } from './store-contract.ts';

storeContract(() => directoryStore(newProject().store));
